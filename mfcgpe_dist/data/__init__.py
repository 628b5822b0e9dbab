"""Windows, kinematics and augmentations, and datasets made of them."""
