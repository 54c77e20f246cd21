"""Okabe and Ito's colour-blind-safe palette, for pictures and pages alike. Black and grey come last."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
