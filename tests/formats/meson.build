# suites += 'formats'
