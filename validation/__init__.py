"""Operators, their references and cases, and the rules by which results are judged."""
