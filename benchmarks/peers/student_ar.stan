// y[t] = mu + beta * y[t - 1] + sigma * Student-t(nu), given y[1], with regimes ordered by sigma.
functions {
#include chain.stan
}
data {
  int T, K;
  row_vector[T] y;
  real unit;  // near the posterior sd of a mean: Stan adapts best on a scale of one
  matrix[K, K] A_concentration;
  vector[K] mu_mean, mu_sd, beta_mean, beta_sd, sigma_shape, sigma_scale, nu_shape, nu_rate;
}
transformed data {
  matrix[3, T - 1] columns = [y[2:], ones_row_vector(T - 1), y[:T - 1]];
  real centre = mean(y);
}
parameters {
  row_stochastic_matrix[K, K] A;
  vector<multiplier=unit>[K] level, beta;  // the intercept at the centre is all but independent of beta
  positive_ordered[K] sigma;
  vector<lower=2>[K] nu;
}
transformed parameters {
  vector[K] mu = level - beta * centre;
}
model {
  vector[K] shrink = inv(sigma .* sqrt(nu));
  vector[K] constant = lgamma((nu + 1) / 2) - lgamma(nu / 2) + log(shrink) - 0.5 * log(pi());
  matrix[K, T - 1] residual = append_col(append_col(shrink, -mu .* shrink), -beta .* shrink) * columns;
  matrix[K, T - 1] log_emission;
  for (k in 1:K) log_emission[k] = fma(-(nu[k] + 1) / 2, log1p(square(residual[k])), constant[k]);
  target += hmm_marginal(log_emission, A, stationary(A));
  target += rows_lpdf(A | A_concentration);
  target += normal_lpdf(mu | mu_mean, mu_sd);
  target += normal_lpdf(beta | beta_mean, beta_sd);
  target += inv_gamma_lpdf(sigma | sigma_shape, sigma_scale);
  target += gamma_lpdf(nu | nu_shape, nu_rate);  // cut off at two
}
