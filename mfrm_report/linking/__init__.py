"""From one sitting to the next: anchors, scoring, drift and model comparison."""
