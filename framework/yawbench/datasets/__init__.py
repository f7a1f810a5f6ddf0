"""Photographs with identities and labels, and the protocols that say what is compared with what."""
