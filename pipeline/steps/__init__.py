"""The steps that commands and the nightly run are made of."""
