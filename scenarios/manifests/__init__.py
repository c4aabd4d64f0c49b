"""Kubernetes documents to the model's objects, with the API server's defaults and refusals."""
