"""Telling people what has happened: in their inbox, by mail and by webhook."""
