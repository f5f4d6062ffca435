// Gaussian regimes ordered by their means.
functions {
#include chain.stan
}
data {
  int T, K;
  row_vector[T] y;
  real unit;  // near the posterior sd of a mean: Stan adapts best on a scale of one
  matrix[K, K] A_concentration;
  vector[K] mu_mean, mu_sd, sigma_shape, sigma_scale;
}
transformed data {
  matrix[3, T] powers = [ones_row_vector(T), y, square(y)];
}
parameters {
  row_stochastic_matrix[K, K] A;
  ordered[K] scaled_mu;
  vector<lower=0>[K] sigma;
}
transformed parameters {
  vector[K] mu = unit * scaled_mu;
}
model {
  // One matrix product gives every density, with the fewest nodes to differentiate.
  vector[K] precision = inv_square(sigma);
  vector[K] constant = -0.5 * square(mu) .* precision - log(sigma) - 0.5 * log(2 * pi());
  matrix[K, 3] coefficients = append_col(append_col(constant, mu .* precision), -0.5 * precision);
  target += hmm_marginal(coefficients * powers, A, stationary(A));
  target += rows_lpdf(A | A_concentration);
  target += normal_lpdf(mu | mu_mean, mu_sd);
  target += inv_gamma_lpdf(sigma | sigma_shape, sigma_scale);
}
