# Stations and the dated rules of their markets. A stations.yaml in the data folder adds to
# this one or overrides it field by field: see docs/files.md.
#
# Positions are airport reference points from the airportsdata package (MIT).
# A market's slug and rules serve its highs and its lows. Dates are inclusive market dates.
# The change to routine_reports on 2026-10-23 is inferred for most cities, so every fetched
# event's own rule is checked against the one here.

EHAM:
  city: Amsterdam
  latitude: 52.3086
  longitude: 4.7639
  elevation_m: -3
  timezone: Europe/Amsterdam
  fetch: true
  markets:
    polymarket:
      slug: amsterdam
      rules:
        - {from: 2026-04-03, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

LTAC:
  city: Ankara
  latitude: 40.1281
  longitude: 32.9951
  elevation_m: 952
  timezone: Europe/Istanbul
  fetch: true
  markets:
    polymarket:
      slug: ankara
      rules:
        - {from: 2026-01-22, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KATL:
  city: Atlanta
  latitude: 33.6367
  longitude: -84.4279
  elevation_m: 313
  timezone: America/New_York
  markets:
    polymarket:
      slug: atlanta
      rules:
        - {from: 2025-12-05, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}
    kalshi:
      slug: KXHIGHTATL
      rules:
        - {unit: F, counts: climate_report}

KAUS:
  city: Austin
  latitude: 30.1945
  longitude: -97.6699
  elevation_m: 165
  timezone: America/Chicago
  markets:
    polymarket:
      slug: austin
      rules:
        - {from: 2026-03-24, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}
    kalshi:
      slug: KXHIGHAUS
      rules:
        - {unit: F, counts: climate_report}

ZBAA:
  city: Beijing
  latitude: 40.0801
  longitude: 116.585
  elevation_m: 35
  timezone: Asia/Shanghai
  fetch: true
  markets:
    polymarket:
      slug: beijing
      rules:
        - {from: 2026-03-20, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KBOS:
  city: Boston
  latitude: 42.3629
  longitude: -71.0064
  elevation_m: 6
  timezone: America/New_York
  markets:
    kalshi:
      slug: KXHIGHTBOS
      rules:
        - {unit: F, counts: climate_report}

SAEZ:
  city: Buenos Aires
  latitude: -34.8222
  longitude: -58.5358
  elevation_m: 20
  timezone: America/Argentina/Buenos_Aires
  markets:
    polymarket:
      slug: buenos-aires
      rules:
        - {from: 2025-12-06, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

RKPK:
  city: Busan
  latitude: 35.1795
  longitude: 128.938
  elevation_m: 2
  timezone: Asia/Seoul
  markets:
    polymarket:
      slug: busan
      rules:
        - {from: 2026-04-03, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

FACT:
  city: Cape Town
  latitude: -33.9648
  longitude: 18.6017
  elevation_m: 46
  timezone: Africa/Johannesburg
  markets:
    polymarket:
      slug: cape-town
      rules:
        - {from: 2026-04-09, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

ZUUU:
  city: Chengdu
  latitude: 30.5785
  longitude: 103.947
  elevation_m: 495
  timezone: Asia/Shanghai
  markets:
    polymarket:
      slug: chengdu
      rules:
        - {from: 2026-03-20, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KMDW:
  city: Chicago
  latitude: 41.7856
  longitude: -87.7527
  elevation_m: 189
  timezone: America/Chicago
  markets:
    kalshi:
      slug: KXHIGHCHI
      rules:
        - {from: 2021-08-19, unit: F, counts: climate_report}

KORD:
  city: Chicago
  latitude: 41.9769
  longitude: -87.9082
  elevation_m: 207
  timezone: America/Chicago
  markets:
    polymarket:
      slug: chicago
      rules:
        - {from: 2026-02-18, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}

ZUCK:
  city: Chongqing
  latitude: 29.7192
  longitude: 106.642
  elevation_m: 416
  timezone: Asia/Shanghai
  markets:
    polymarket:
      slug: chongqing
      rules:
        - {from: 2026-03-20, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KDAL:
  city: Dallas
  latitude: 32.8459
  longitude: -96.8509
  elevation_m: 148
  timezone: America/Chicago
  markets:
    polymarket:
      slug: dallas
      rules:
        - {from: 2025-12-04, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}

KDFW:
  city: Dallas
  latitude: 32.8972
  longitude: -97.0377
  elevation_m: 185
  timezone: America/Chicago
  markets:
    kalshi:
      slug: KXHIGHTDAL
      rules:
        - {unit: F, counts: climate_report}

KBKF:
  city: Denver
  latitude: 39.7018
  longitude: -104.752
  elevation_m: 1726
  timezone: America/Denver
  markets:
    polymarket:
      slug: denver
      rules:
        - {from: 2026-03-24, to: 2026-10-22, unit: F, counts: all_reports}

KDEN:
  city: Denver
  latitude: 39.8617
  longitude: -104.6732
  elevation_m: 1656
  timezone: America/Denver
  markets:
    polymarket:
      slug: denver
      rules:
        - {from: 2026-10-23, unit: F, counts: routine_reports}
    kalshi:
      slug: KXHIGHDEN
      rules:
        - {unit: F, counts: climate_report}

ZGGG:
  city: Guangzhou
  latitude: 23.3924
  longitude: 113.299
  elevation_m: 15
  timezone: Asia/Shanghai
  markets:
    polymarket:
      slug: guangzhou
      rules:
        - {from: 2026-04-15, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

EFHK:
  city: Helsinki
  latitude: 60.3172
  longitude: 24.9633
  elevation_m: 55
  timezone: Europe/Helsinki
  markets:
    polymarket:
      slug: helsinki
      rules:
        - {from: 2026-04-03, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

VHHH:
  city: Hong Kong
  latitude: 22.3089
  longitude: 113.915
  elevation_m: 9
  timezone: Asia/Hong_Kong
  markets:
    polymarket:
      slug: hong-kong
      rules:
        - {from: 2026-03-13, to: 2026-03-14, unit: C, counts: all_reports}

# The Observatory's headquarters, which is no airport and has no ICAO code.
HKO:
  city: Hong Kong
  latitude: 22.3022
  longitude: 114.1742
  elevation_m: 32
  timezone: Asia/Hong_Kong
  markets:
    polymarket:
      slug: hong-kong
      rules:
        - {from: 2026-03-16, unit: C, counts: daily_extract}

KHOU:
  city: Houston
  latitude: 29.6458
  longitude: -95.2772
  elevation_m: 14
  timezone: America/Chicago
  markets:
    polymarket:
      slug: houston
      rules:
        - {from: 2026-03-24, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}
    kalshi:
      slug: KXHIGHTHOU
      rules:
        - {unit: F, counts: climate_report}

LTFM:
  city: Istanbul
  latitude: 41.2753
  longitude: 28.752
  elevation_m: 99
  timezone: Europe/Istanbul
  markets:
    polymarket:
      slug: istanbul
      rules:
        - {from: 2026-03-30, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

WIHH:
  city: Jakarta
  latitude: -6.2666
  longitude: 106.891
  elevation_m: 26
  timezone: Asia/Jakarta
  markets:
    polymarket:
      slug: jakarta
      rules:
        - {from: 2026-04-03, to: 2026-06-09, unit: C, counts: all_reports}

OEJN:
  city: Jeddah
  latitude: 21.6796
  longitude: 39.1565
  elevation_m: 15
  timezone: Asia/Riyadh
  markets:
    polymarket:
      slug: jeddah
      rules:
        - {from: 2026-04-09, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

ZSJN:
  city: Jinan
  latitude: 36.8572
  longitude: 117.216
  elevation_m: 23
  timezone: Asia/Shanghai
  markets:
    polymarket:
      slug: jinan
      rules:
        - {from: 2026-05-20, to: 2026-10-22, unit: C, counts: all_reports}

OPKC:
  city: Karachi
  latitude: 24.9065
  longitude: 67.1608
  elevation_m: 30
  timezone: Asia/Karachi
  markets:
    polymarket:
      slug: karachi
      rules:
        - {from: 2026-04-15, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

WMKK:
  city: Kuala Lumpur
  latitude: 2.7456
  longitude: 101.71
  elevation_m: 21
  timezone: Asia/Kuala_Lumpur
  markets:
    polymarket:
      slug: kuala-lumpur
      rules:
        - {from: 2026-04-03, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

DNMM:
  city: Lagos
  latitude: 6.5774
  longitude: 3.3212
  elevation_m: 41
  timezone: Africa/Lagos
  markets:
    polymarket:
      slug: lagos
      rules:
        - {from: 2026-04-09, to: 2026-06-09, unit: C, counts: all_reports}

KLAS:
  city: Las Vegas
  latitude: 36.0803
  longitude: -115.1524
  elevation_m: 665
  timezone: America/Los_Angeles
  markets:
    kalshi:
      slug: KXHIGHTLV
      rules:
        - {unit: F, counts: climate_report}

EGLC:
  city: London
  latitude: 51.5053
  longitude: 0.0553
  elevation_m: 6
  timezone: Europe/London
  fetch: true
  markets:
    polymarket:
      slug: london
      rules:
        - {from: 2025-01-22, to: 2025-12-10, unit: F, counts: all_reports}
        - {from: 2025-12-11, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KLAX:
  city: Los Angeles
  latitude: 33.9425
  longitude: -118.408
  elevation_m: 39
  timezone: America/Los_Angeles
  markets:
    polymarket:
      slug: los-angeles
      rules:
        - {from: 2026-03-24, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}
    kalshi:
      slug: KXHIGHLAX
      rules:
        - {unit: F, counts: climate_report}

KSDF:
  city: Louisville
  latitude: 38.1741
  longitude: -85.7365
  elevation_m: 153
  timezone: America/Kentucky/Louisville
  markets:
    kalshi:
      slug: KXHIGHTSDF
      rules:
        - {from: 2026-08-14, unit: F, counts: climate_report}

VILK:
  city: Lucknow
  latitude: 26.7606
  longitude: 80.8893
  elevation_m: 125
  timezone: Asia/Kolkata
  markets:
    polymarket:
      slug: lucknow
      rules:
        - {from: 2026-03-05, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

LEMD:
  city: Madrid
  latitude: 40.4936
  longitude: -3.5668
  elevation_m: 610
  timezone: Europe/Madrid
  fetch: true
  markets:
    polymarket:
      slug: madrid
      rules:
        - {from: 2026-03-16, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

RPLL:
  city: Manila
  latitude: 14.5086
  longitude: 121.02
  elevation_m: 23
  timezone: Asia/Manila
  markets:
    polymarket:
      slug: manila
      rules:
        - {from: 2026-04-15, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

MMMX:
  city: Mexico City
  latitude: 19.4363
  longitude: -99.0721
  elevation_m: 2230
  timezone: America/Mexico_City
  markets:
    polymarket:
      slug: mexico-city
      rules:
        - {from: 2026-03-30, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KMIA:
  city: Miami
  latitude: 25.7954
  longitude: -80.2901
  elevation_m: 3
  timezone: America/New_York
  markets:
    polymarket:
      slug: miami
      rules:
        - {from: 2026-02-18, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}
    kalshi:
      slug: KXHIGHMIA
      rules:
        - {from: 2023-05-11, unit: F, counts: climate_report}

LIMC:
  city: Milan
  latitude: 45.6306
  longitude: 8.7281
  elevation_m: 234
  timezone: Europe/Rome
  fetch: true
  markets:
    polymarket:
      slug: milan
      rules:
        - {from: 2026-03-16, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KMSP:
  city: Minneapolis
  latitude: 44.882
  longitude: -93.2218
  elevation_m: 257
  timezone: America/Chicago
  markets:
    kalshi:
      slug: KXHIGHTMIN
      rules:
        - {unit: F, counts: climate_report}

UUWW:
  city: Moscow
  latitude: 55.5915
  longitude: 37.2615
  elevation_m: 209
  timezone: Europe/Moscow
  markets:
    polymarket:
      slug: moscow
      rules:
        - {from: 2026-03-30, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

EDDM:
  city: Munich
  latitude: 48.3538
  longitude: 11.7861
  elevation_m: 453
  timezone: Europe/Berlin
  fetch: true
  markets:
    polymarket:
      slug: munich
      rules:
        - {from: 2026-03-05, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KMSY:
  city: New Orleans
  latitude: 29.9933
  longitude: -90.259
  elevation_m: 1
  timezone: America/Chicago
  markets:
    kalshi:
      slug: KXHIGHTNOLA
      rules:
        - {unit: F, counts: climate_report}

KLGA:
  city: New York
  latitude: 40.7772
  longitude: -73.8726
  elevation_m: 6
  timezone: America/New_York
  markets:
    polymarket:
      slug: nyc
      rules:
        - {from: 2025-01-22, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}

KNYC:
  city: New York
  latitude: 40.779
  longitude: -73.9692
  elevation_m: 43
  timezone: America/New_York
  markets:
    kalshi:
      slug: KXHIGHNY
      rules:
        - {from: 2021-08-06, unit: F, counts: climate_report}

KEWR:
  city: Newark
  latitude: 40.6925
  longitude: -74.1687
  elevation_m: 5
  timezone: America/New_York
  markets:
    kalshi:
      slug: KXHIGHTEWR
      rules:
        - {from: 2026-08-26, unit: F, counts: climate_report}

KOKC:
  city: Oklahoma City
  latitude: 35.3931
  longitude: -97.6008
  elevation_m: 395
  timezone: America/Chicago
  markets:
    kalshi:
      slug: KXHIGHTOKC
      rules:
        - {unit: F, counts: climate_report}

MPMG:
  city: Panama City
  latitude: 8.9733
  longitude: -79.5556
  elevation_m: 9
  timezone: America/Panama
  markets:
    polymarket:
      slug: panama-city
      rules:
        - {from: 2026-04-03, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

LFPB:
  city: Paris
  latitude: 48.9694
  longitude: 2.4414
  elevation_m: 66
  timezone: Europe/Paris
  fetch: true
  markets:
    polymarket:
      slug: paris
      rules:
        - {from: 2026-04-19, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

LFPG:
  city: Paris
  latitude: 49.0128
  longitude: 2.55
  elevation_m: 119
  timezone: Europe/Paris
  markets:
    polymarket:
      slug: paris
      rules:
        - {from: 2026-02-11, to: 2026-04-18, unit: C, counts: all_reports}

KPHL:
  city: Philadelphia
  latitude: 39.8721
  longitude: -75.2407
  elevation_m: 11
  timezone: America/New_York
  markets:
    kalshi:
      slug: KXHIGHPHIL
      rules:
        - {unit: F, counts: climate_report}

KPHX:
  city: Phoenix
  latitude: 33.4343
  longitude: -112.0116
  elevation_m: 346
  timezone: America/Phoenix
  markets:
    kalshi:
      slug: KXHIGHTPHX
      rules:
        - {unit: F, counts: climate_report}

ZSQD:
  city: Qingdao
  latitude: 36.365
  longitude: 120.0983
  elevation_m: 9
  timezone: Asia/Shanghai
  markets:
    polymarket:
      slug: qingdao
      rules:
        - {from: 2026-04-27, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KSAT:
  city: San Antonio
  latitude: 29.534
  longitude: -98.4691
  elevation_m: 247
  timezone: America/Chicago
  markets:
    kalshi:
      slug: KXHIGHTSATX
      rules:
        - {unit: F, counts: climate_report}

KSAN:
  city: San Diego
  latitude: 32.7336
  longitude: -117.1897
  elevation_m: 5
  timezone: America/Los_Angeles
  markets:
    kalshi:
      slug: KXHIGHTSAN
      rules:
        - {from: 2026-08-14, unit: F, counts: climate_report}

KSFO:
  city: San Francisco
  latitude: 37.6188
  longitude: -122.3754
  elevation_m: 4
  timezone: America/Los_Angeles
  markets:
    polymarket:
      slug: san-francisco
      rules:
        - {from: 2026-03-24, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}
    kalshi:
      slug: KXHIGHTSFO
      rules:
        - {unit: F, counts: climate_report}

SBGR:
  city: Sao Paulo
  latitude: -23.4356
  longitude: -46.4731
  elevation_m: 750
  timezone: America/Sao_Paulo
  markets:
    polymarket:
      slug: sao-paulo
      rules:
        - {from: 2026-02-11, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KSEA:
  city: Seattle
  latitude: 47.4499
  longitude: -122.3118
  elevation_m: 132
  timezone: America/Los_Angeles
  markets:
    polymarket:
      slug: seattle
      rules:
        - {from: 2025-12-05, to: 2026-10-22, unit: F, counts: all_reports}
        - {from: 2026-10-23, unit: F, counts: routine_reports}
    kalshi:
      slug: KXHIGHTSEA
      rules:
        - {unit: F, counts: climate_report}

RKSI:
  city: Seoul
  latitude: 37.4691
  longitude: 126.451
  elevation_m: 7
  timezone: Asia/Seoul
  fetch: true
  markets:
    polymarket:
      slug: seoul
      rules:
        - {from: 2025-12-06, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

ZSPD:
  city: Shanghai
  latitude: 31.1434
  longitude: 121.805
  elevation_m: 4
  timezone: Asia/Shanghai
  fetch: true
  markets:
    polymarket:
      slug: shanghai
      rules:
        - {from: 2026-03-13, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

ZGSZ:
  city: Shenzhen
  latitude: 22.6393
  longitude: 113.811
  elevation_m: 4
  timezone: Asia/Shanghai
  markets:
    polymarket:
      slug: shenzhen
      rules:
        - {from: 2026-03-20, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

WSSS:
  city: Singapore
  latitude: 1.3502
  longitude: 103.994
  elevation_m: 7
  timezone: Asia/Singapore
  fetch: true
  markets:
    polymarket:
      slug: singapore
      rules:
        - {from: 2026-03-13, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

RCSS:
  city: Taipei
  latitude: 25.0694
  longitude: 121.552
  elevation_m: 5
  timezone: Asia/Taipei
  fetch: true
  markets:
    polymarket:
      slug: taipei
      rules:
        - {from: 2026-04-05, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

RCTP:
  city: Taipei
  latitude: 25.0777
  longitude: 121.233
  elevation_m: 32
  timezone: Asia/Taipei
  markets:
    polymarket:
      slug: taipei
      rules:
        - {from: 2026-03-23, to: 2026-04-04, unit: C, counts: all_reports}

LLBG:
  city: Tel Aviv
  latitude: 32.0114
  longitude: 34.8867
  elevation_m: 41
  timezone: Asia/Jerusalem
  markets:
    polymarket:
      slug: tel-aviv
      rules:
        - {from: 2026-03-10, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

RJTT:
  city: Tokyo
  latitude: 35.5523
  longitude: 139.78
  elevation_m: 11
  timezone: Asia/Tokyo
  fetch: true
  markets:
    polymarket:
      slug: tokyo
      rules:
        - {from: 2026-03-10, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

CYYZ:
  city: Toronto
  latitude: 43.6772
  longitude: -79.6306
  elevation_m: 173
  timezone: America/Toronto
  markets:
    polymarket:
      slug: toronto
      rules:
        - {from: 2025-12-06, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KTTN:
  city: Trenton
  latitude: 40.2767
  longitude: -74.8135
  elevation_m: 65
  timezone: America/New_York
  markets:
    kalshi:
      slug: KXHIGHTTTN
      rules:
        - {from: 2026-08-26, unit: F, counts: climate_report}

EPWA:
  city: Warsaw
  latitude: 52.1657
  longitude: 20.9671
  elevation_m: 110
  timezone: Europe/Warsaw
  fetch: true
  markets:
    polymarket:
      slug: warsaw
      rules:
        - {from: 2026-03-16, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

KDCA:
  city: Washington DC
  latitude: 38.8514
  longitude: -77.0377
  elevation_m: 4
  timezone: America/New_York
  markets:
    kalshi:
      slug: KXHIGHTDC
      rules:
        - {unit: F, counts: climate_report}

NZWN:
  city: Wellington
  latitude: -41.3272
  longitude: 174.805
  elevation_m: 12
  timezone: Pacific/Auckland
  markets:
    polymarket:
      slug: wellington
      rules:
        - {from: 2026-01-22, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

ZHHH:
  city: Wuhan
  latitude: 30.7838
  longitude: 114.208
  elevation_m: 34
  timezone: Asia/Shanghai
  markets:
    polymarket:
      slug: wuhan
      rules:
        - {from: 2026-03-20, to: 2026-10-22, unit: C, counts: all_reports}
        - {from: 2026-10-23, unit: C, counts: routine_reports}

ZHCC:
  city: Zhengzhou
  latitude: 34.5197
  longitude: 113.841
  elevation_m: 151
  timezone: Asia/Shanghai
  markets:
    polymarket:
      slug: zhengzhou
      rules:
        - {from: 2026-05-20, to: 2026-10-22, unit: C, counts: all_reports}
