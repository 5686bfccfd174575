"""Where learned values live: tables and function approximators behind one interface."""
