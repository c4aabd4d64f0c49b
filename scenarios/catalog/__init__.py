"""The instance types of AWS. `aws.aws_catalog` is the built-in list; tools/build_catalog.py writes its two tables."""
