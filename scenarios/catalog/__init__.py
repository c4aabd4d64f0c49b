"""The instance types of AWS. `provider.AwsProvider` lists them for a pool; tools/build_catalog.py writes the tables."""
