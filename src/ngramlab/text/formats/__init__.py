"""The formats of documents and messages, a short module each. `catalogue` names them and tells them apart."""
