"""A GRU, a GAN and a VAE that are trained from scratch."""
