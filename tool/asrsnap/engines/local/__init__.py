"""What the engines that load a torch model share."""
