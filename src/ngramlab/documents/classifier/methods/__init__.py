"""The methods of classifying: each turns texts into a score for every label."""
