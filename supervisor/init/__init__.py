"""Init: the first process of a sandbox. It is copied into the kit as the package `_fumehood_init`."""
