# suites += 'gate'
