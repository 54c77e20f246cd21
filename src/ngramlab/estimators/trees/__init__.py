"""Decision trees and bagging."""
