"""The formats that are read. `catalogue` names them, and `sniffing` tells them apart by their contents."""
