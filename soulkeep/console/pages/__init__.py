"""The pages, by subject. Each only translates between a browser and the services."""
