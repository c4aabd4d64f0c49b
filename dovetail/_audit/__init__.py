"""`audit`: survey the manifests, search the scenarios that this suggests, and make findings of both."""
