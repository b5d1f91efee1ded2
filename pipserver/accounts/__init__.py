"""Who people are, and what their role allows."""
