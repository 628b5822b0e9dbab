"""Island populations, migration and the driver loop, with no knowledge of Ray."""
