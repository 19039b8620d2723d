"""What people think of answers: ratings, the lessons in their comments, and weekly counts."""
