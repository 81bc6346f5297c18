"""Linear machines: minimise penalty(W) + the sum of each row's loss at its scores z = W x.

Every loss is the maximum of a concave function of the row's *dual* variables, and at the optimum
under the L2 penalty W = duals @ X. Arrays have one line per output: Crammer and Singer's machine
has an output for each class, the others a single one.
"""
