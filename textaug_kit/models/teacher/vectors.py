"""The teacher's name for `embed`."""

from textaug_kit.models.encoder import embed

teacher_vectors = embed
