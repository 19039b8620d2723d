"""Who a soul is: identity, DNA, versions, state, role templates and its trust chain."""
