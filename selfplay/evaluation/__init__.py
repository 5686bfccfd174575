"""How strong an agent is: `judge` plays or solves its games; the rest rate and compare them."""
