"""What a result hangs on, and what it would be under other assumptions."""
