"""What the scikit-learn estimators are made of."""
