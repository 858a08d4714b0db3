"""Models of XGBoost, LightGBM and scikit-learn, read into a Model."""
