"""HaDola: a model labels its own data, guided by how sure people were."""
