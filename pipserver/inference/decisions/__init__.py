"""How firm a decision is, and how good past ones were."""
