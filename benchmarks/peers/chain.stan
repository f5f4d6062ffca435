vector stationary(matrix A) {
  int K = rows(A);
  return (identity_matrix(K) - A + 1)' \ ones_vector(K);
}

real rows_lpdf(matrix A, matrix concentration) {
  real total = 0;
  for (k in 1:rows(A)) total += dirichlet_lpdf(A[k] | concentration[k]);
  return total;
}
