# component_effects(): bias, coverage, size and power on planted trials and on real series.
# Parts: planted, donors, series, trends, curves, new, kang.
source("bench/common.R")
options(bnmf.threads = 1)
effects <- function(...) suppressMessages(component_effects(...))
rejected <- function(what, p, target = "8 at most") {
  report(paste0(what, ": p below 0.05"), 100 * mean(p < 0.05), "%", target)
}

# use(fit, trial, k) for each trial, where k is the component that the treatment raises.
trials <- function(count, use, ...) {
  do.call(rbind, lapply(seq_len(count), function(seed) {
    trial <- yardstick$planted_trial(..., seed = seed)
    fit <- bnmf(trial$counts, 3, family = "poisson", seed = 1)
    use(fit, trial, yardstick$partners(trial$w, fit$w)[1])
  }))
}
treatment <- function(replicate = NULL) {
  function(fit, trial, k) effects(fit, trial$counts, ~treated, trial$data, replicate)[k, ]
}

for (tokens in if (wanted("planted")) c(20, 2000)) {
  found <- trials(200, treatment(), 0.2, tokens = tokens)
  what <- sprintf("effect of 0.2 at %g tokens: ", tokens)
  report(paste0(what, "mean estimate"), mean(found$estimate), "", "0.186 to 0.214")
  report(
    paste0(what, "coverage of 90% intervals"), 100 * mean(found$lower < 0.2 & found$upper > 0.2),
    "%", if (tokens == 20) "80 or more" else "85 or more"
  )
}
if (wanted("planted")) {
  rejected("effect of 0.15, donors found", trials(200, treatment(), 0.15, 0.05)$p, "80 or more")
}

if (wanted("donors")) {
  p <- trials(400, effect = 0, spread = 0.05, function(fit, trial, k) {
    data <- cbind(trial$data, age = stats::runif(1600), arm = factor(1 + (0:1599 %/% 200) %% 3))
    joint <- function(...) stats::anova(effects(fit, trial$counts, ...))$p[k]
    c(
      "donors found" = treatment()(fit, trial, k)$p,
      "donors given" = treatment("donor")(fit, trial, k)$p,
      "anova() of three arms, donors given" = joint(~arm, data, "donor"),
      "anova() of a spline, donors given" = joint(~ splines::ns(age, 3), data, "donor"),
      "anova() of a spline, independent" = joint(~ splines::ns(age, 3), data, NA)
    )
  })
  for (what in colnames(p)) rejected(paste("no effect,", what), p[, what])
}

if (wanted("series")) {
  gut <- dataset("antibiotics")
  days <- data.frame(time = gut$time, phase = gut$label, subject = gut$subject)
  # Each course of the antibiotic, with the week after it.
  days$treated <- grepl("^[12]", days$phase)
  cases <- list(
    "subject F" = which(days$subject == "F"), "three subjects" = seq_len(nrow(days)),
    "F, uneven" = which(days$subject == "F")[-c(3:5, 9, 14:15, 24:30, 33, 38:39, 44, 50:52)]
  )
  for (case in names(cases)) {
    x <- gut$counts[, cases[[case]]]
    x <- x[Matrix::rowSums(x) > 0, ]
    data <- days[cases[[case]], ]
    fit <- suppressWarnings(bnmf(x, 4, family = "negbin", seed = 1))
    subject <- if (case == "three subjects") "subject"
    set.seed(1)
    p <- replicate(400, {
      other <- replicate(3, stats::arima.sim(list(ar = 0.8), max(days$time)))
      data$other <- other[cbind(data$time, as.integer(factor(data$subject)))]
      # A centred term has no curve, which would take most of the time.
      term <- ~ I(other - mean(other))
      cbind(
        "`time` given" = effects(fit, x, term, data, subject, time = "time")$p,
        "series found" = if (case == "subject F") effects(fit, x, term, data)$p
      )
    })
    for (way in colnames(p)) {
      rejected(paste0(case, ", unrelated series, ", way), p[, way, ])
      report("  its worst component", 100 * max(rowMeans(p[, way, ] < 0.05)), "%")
    }
    found <- effects(fit, x, ~treated, data, subject, time = "time")
    report(paste0(case, ": least p of the antibiotic"), min(found$p), "", "below 0.05")
  }
}

if (wanted("trends")) {
  # Shares that wander with no trend at all.
  for (link in c(0.01, 0.8)) {
    p <- vapply(1:400, function(seed) {
      set.seed(seed)
      share <- stats::plogis(0.3 * stats::arima.sim(list(ar = link), 54))
      w <- yardstick$dirichlet(50, 2, 0.3)
      x <- matrix(stats::rpois(2700, w %*% rbind(share, 1 - share) * 2000), 50)
      fit <- suppressMessages(bnmf(x, known = w, family = "poisson", seed = 1))
      test <- \(...) stats::anova(effects(fit, x, ..., data = data.frame(at = 1:54)))$p[1]
      c(
        "a line, `time` given" = test(~at, time = "at"), "a line, series found" = test(~at),
        "a spline, `time` given" = test(~ splines::ns(at, 3), time = "at"),
        "a spline, series found" = test(~ splines::ns(at, 3))
      )
    }, double(4))
    for (way in rownames(p)) rejected(sprintf("autocorrelation %g, %s", link, way), p[way, ])
  }
}

# Shares that follow a curve down to nearly zero.
for (kind in if (wanted("curves")) c("true w", "independent samples", "ten donors", "a series")) {
  share <- function(day) stats::plogis(-2 + 2 * sin(2 * pi * day))
  covered <- vapply(1:200, function(seed) {
    set.seed(seed)
    data <- data.frame(day = stats::runif(400), donor = gl(10, 40))
    wander <- stats::arima.sim(list(ar = 0.8), 400)[rank(data$day)]
    level <- share(data$day) * switch(kind,
      "ten donors" = stats::runif(10, 0.7, 1.3)[data$donor],
      "a series" = 1 + 0.9 * tanh(wander / 2),
      1
    )
    w <- yardstick$dirichlet(200, 3, 0.1)
    h <- yardstick$dirichlet(3, 400, 3 * rbind(level, (1 - level) / 2, (1 - level) / 2))
    x <- matrix(stats::rpois(8e4, w %*% h * 300), 200)
    known <- if (kind == "true w") w
    fit <- suppressMessages(bnmf(x, 3, known = known, family = "poisson", seed = 1))
    found <- effects(fit, x, ~ splines::ns(day, 5), data, if (kind == "ten donors") "donor")
    curve <- attr(found, "curves")$day
    curve <- curve[as.integer(curve$component) == yardstick$partners(w, fit$w)[1], ]
    mean(curve$lower < share(curve$value) & share(curve$value) < curve$upper)
  }, 0)
  report(paste("planted curve, 90% bands,", kind), 100 * mean(covered), "%", "85 or more")
}
if (wanted("curves")) {
  sotu <- dataset("sotu")
  speeches <- data.frame(party = sotu$label, year = sotu$year, president = sotu$president)
  fit <- bnmf(sotu$counts, 10, seed = 1)
  bands <- lapply(c(~ splines::ns(year, 5), ~ party * splines::ns(year, 3)), function(formula) {
    attr(effects(fit, sotu$counts, formula, speeches, "president"), "curves")$year
  })
  bands <- do.call(rbind, bands)
  report("sotu: lowest band", min(bands$lower), "", "0 or more")
  report("sotu: highest band", max(bands$upper), "", "1 at most")
}

if (wanted("new")) {
  found <- vapply(1:20, function(seed) {
    trial <- yardstick$planted_trial(0.15, seed = seed)
    dimnames(trial$counts) <- list(paste0("gene", 1:400), paste0("cell", 1:1600))
    old <- seq(1, 1600, 2)
    fit <- bnmf(trial$counts[, old], 3, seed = 1)
    found <- effects(fit, trial$counts[, -old], ~treated, trial$data[-old, ], "donor")
    found$estimate[yardstick$partners(trial$w, fit$w)[1]]
  }, 0)
  report("effect of 0.15 among samples that were not fitted", mean(found), "", "0.14 to 0.16")
}

for (family in if (wanted("kang")) c("poisson", "negbin")) {
  kang <- dataset("kang")
  fit <- bnmf(kang$counts, 8, family = family, seed = 1)
  found <- effects(fit, kang$counts, ~condition, data.frame(kang[c("condition", "sample")]))
  induced <- colSums(fit$w[grep("^(ISG15|ISG20|IFIT|MX1|CXCL10)", rownames(fit$w)), ])
  for (k in order(-induced)[1:2]) {
    what <- sprintf("kang, %s: interferon component %s", family, found$component[k])
    report(what, found$estimate[k], sprintf("(p = %.2g)", found$p[k]), "a rise")
  }
}
