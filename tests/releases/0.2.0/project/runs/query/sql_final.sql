select name from towns where name = 'Porto'
