"""A scenario as one text that needs no other file and is fit to publish. Reports carry it, so that they replay."""
