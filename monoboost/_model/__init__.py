"""The trained model, its trees and its file."""
