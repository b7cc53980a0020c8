"""Result records as DataFrames, HTML, CSV and JUnit XML."""
