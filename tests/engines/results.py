"""Taking things out of a result."""

import base64


def saved_file(result, which=0):
    return base64.b64decode(result.tables["files"][which]["base64"])
