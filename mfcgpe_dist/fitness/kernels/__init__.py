"""The KNN fitnesses' inner loops, and the vector operations that they are made of."""
