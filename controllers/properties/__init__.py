"""What can be checked. A property reads the truth, and never calls the code that it judges.

Each class's docstring is what `dovetail explain` prints, so it is written for users.
"""
