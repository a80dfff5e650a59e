"""Errors, settings, devices and torch's private names. Nothing here knows of parameters or cells."""
