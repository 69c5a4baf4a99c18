"""`auto`, and the methods with a teacher that it chooses among."""
