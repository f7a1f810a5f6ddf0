"""A pipeline put to work: enrolling people, naming faces, and thresholds stated as error rates."""
