"""Simulated and real vehicles behind one interface. Vendor units exist only here."""
