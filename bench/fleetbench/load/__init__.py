"""Load generators. They share the machine with the system under test, so each is kept cheap."""
