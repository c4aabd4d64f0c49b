"""What Karpenter's controllers share: its memory of the cluster, and its ways of classifying pods."""
