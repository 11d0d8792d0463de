"""The admin. `urls` imports every module here, and each registers its own screens."""
