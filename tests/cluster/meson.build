# suites += 'cluster'
