"""How strong an agent is: `judging` plays or solves its games; `analysis` weighs the results."""
